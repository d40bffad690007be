"""Records what a real NVIDIA card does with Parapet's programs. docs/validation.md explains the method."""
