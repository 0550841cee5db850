"""`--model paper`: the Relation Network of Santoro et al., 2017."""
