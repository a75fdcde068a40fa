"""The simple recurrent net of Mitarchuk et al. (2024), and saturation of any recurrent net."""
