"""Gives a trained model another knowledge base, or fuller ids, with no retraining."""
