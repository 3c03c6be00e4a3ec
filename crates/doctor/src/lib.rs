//! What is wrong with an install, and the cure.
