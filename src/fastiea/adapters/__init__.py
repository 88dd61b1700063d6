"""Drop-in operators for DEAP, pymoo and PyGAD. Each module imports its own host, and no other."""
