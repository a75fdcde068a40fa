"""A bound for a model of any size, through a second classifier and unlabelled inputs."""
