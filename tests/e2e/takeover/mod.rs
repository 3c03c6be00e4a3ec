//! Taking over from OpenYurt, and going back.
