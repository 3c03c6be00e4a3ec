//! Keeps what an earlier release has delivered as it is, so that an upgrade moves no object and restarts no pod.
//!
//! A binding remembers two things for this. Their stored ids may never change.
//!
//! - [`readings`]: the parts of its spec that keep their earlier meaning. Admission works these out from the spec, and
//!   lists them in the author's annotation.
//! - [`rendering`]: the components and traits that keep their earlier objects. The controller works these out from what
//!   was delivered, and lists them in `status.earlierRendering`.

pub(crate) mod readings;
pub(crate) mod rendering;

/// Whose rules apply to a patch, a template or a built-in type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReleaseRules {
    /// This release's, which reads a template as KubeVela 1.10 does.
    Current,
    /// Those of earlier releases, for what they have delivered. In an environment's patch, only the later of two
    /// entries with one name counts, and a map does not replace a scalar or list that holds something.
    Earlier,
}
