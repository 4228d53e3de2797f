"""The record of where a kernel is: keeping it, finding those of others, and putting one into words."""
