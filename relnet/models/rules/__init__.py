"""Rules: small programs, learnt from labels, that read every entry of a story.

`rule` is their language and `running` runs them. `learning` finds them, and `answerer` puts them
in front of a network.
"""
