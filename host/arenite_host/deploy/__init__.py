"""Puts models on a board that runs stock firmware."""

from .deploying import Deployed, Deployment, deploy

__all__ = ["Deployed", "Deployment", "deploy"]
