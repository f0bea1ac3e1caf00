"""Whether a model can run here, told without torch. The lists, the download and the loader all ask it."""
