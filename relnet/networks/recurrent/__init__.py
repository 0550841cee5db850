"""`--model recurrent`: the pair step repeated, with an open vocabulary and a pointer network."""
