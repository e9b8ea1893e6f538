"""Nodes, the tree, signals, exported properties and scene files."""
