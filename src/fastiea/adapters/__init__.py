"""Drop-in operators for DEAP, pymoo and PyGAD. Each module imports only its own library."""
