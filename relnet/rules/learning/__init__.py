"""From labels to a rule: a search by minimum description length. `learner` starts it."""
