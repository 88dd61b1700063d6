"""The preference learner's model of a taste: its evidence, its posterior and its sampler."""
