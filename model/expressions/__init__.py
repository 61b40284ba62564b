"""Dates, times, money and percentages, as the MUC-6 and MUC-7 guidelines mark them."""
