"""All that knows torch, RAPIDS or a job's launcher. None of them is imported before the program asks for it."""
