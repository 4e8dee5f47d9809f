"""The learners that a run streams batches to, and the checks of a user's batches and networks.

`base` has their interface. `online` has the learning loop that almost every method uses, and `continual_maml` the one
exception. `custom_learner` adapts a user's learner to the same interface, and `naive` and `slda` have baselines that
are written as custom learners.
"""
