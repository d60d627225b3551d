"""Running an audit on Hugging Face Jobs. `launching` is this side of it, and `worker` is the Job's."""
