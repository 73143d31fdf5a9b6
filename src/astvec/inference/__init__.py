"""Running a model: encoding, classification, similarity scores and nearest neighbors."""
