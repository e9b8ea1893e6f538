"""Nodes, their properties and signals, and the three phases of a frame."""
