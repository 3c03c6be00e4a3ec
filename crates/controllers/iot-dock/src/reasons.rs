//! The conditions and reasons that the dock gives on devices, device services and profiles.

yurt_api::reports! {
    conditions {
        /// Whether EdgeX has the device.
        pub(crate) DEVICE_SYNCED = "DeviceSynced";
        /// Whether EdgeX follows the Device's spec, and the device has the desired values.
        pub(crate) DEVICE_MANAGING = "DeviceManaging";
        /// False while a command of the device cannot be read. It is absent the rest of the time.
        pub(crate) DEVICE_READABLE = "DeviceReadable";
        /// Whether EdgeX has the device service.
        pub(crate) DEVICE_SERVICE_SYNCED = "DeviceServiceSynced";
        /// Whether EdgeX follows the DeviceService's spec.
        pub(crate) DEVICE_SERVICE_MANAGING = "DeviceServiceManaging";
    }
    reasons {
        /// `spec.managed` is false, so the object follows EdgeX. Set it to true to make EdgeX follow the object.
        pub(crate) NOT_MANAGED = "NotManaged", Waiting;
        /// EdgeX did not accept a new device, service or profile. The message has its answer, and the dock tries again
        /// in every round.
        pub(crate) CREATE_FAILED = "CreateFailed", Failing;
        /// EdgeX did not accept a change to a device, service or profile. The message has its answer, and the dock
        /// tries again in every round.
        pub(crate) UPDATE_FAILED = "UpdateFailed", Failing;
        /// The dock got no usable answer from EdgeX's core-metadata, and tries again in every round. If that lasts,
        /// look at EdgeX's pods in the pool.
        pub(crate) EDGEX_UNAVAILABLE = "EdgeXUnavailable", Waiting;
        /// EdgeX no longer has this entry and nothing shows that someone deleted it, so the object is kept as what may
        /// be the last copy. Set `spec.managed` to put it back, or delete the object.
        pub(crate) LOST = "Lost", Waiting;
        /// Another object stands for the same name in EdgeX, so this one is not acted on. Delete one of the two.
        pub(crate) DUPLICATE = "Duplicate", Waiting;
        /// A desired value is not set on the device. The message names each such value and says why, and the dock tries
        /// again in every round.
        pub(crate) PROPERTY_NOT_SET = "PropertyNotSet", Waiting;
        /// A command of the device could not be read, so the status keeps its last value. The message names the command
        /// and the error.
        pub(crate) READ_FAILED = "ReadFailed", Failing;
        /// A field has a value that EdgeX would not take, so the dock leaves it out or uses the default. Correct the
        /// field that the message names.
        pub(crate) FIELD_NOT_UNDERSTOOD = "FieldNotUnderstood", Failing;
        /// The object stays until its entry has been deleted in EdgeX. The message says what is in the way, such as a
        /// device that still uses the profile.
        pub(crate) DELETION_WAITS = "DeletionWaits", Waiting;
        /// The dock cannot reach the API server. It goes on holding EdgeX to the last specs that it saw, and writes to
        /// Kubernetes when the link is back.
        pub(crate) API_SERVER_UNAVAILABLE = "APIServerUnavailable", Waiting;
        /// EdgeX says that it lacks an entry, and the dock waits for a complete listing that agrees before it acts on
        /// that.
        pub(crate) LISTING_INCOMPLETE = "ListingIncomplete", Waiting;
        /// An entry of EdgeX cannot be imported, because other objects have every name that it could take. Delete one
        /// of them.
        pub(crate) IMPORT_NAME_TAKEN = "ImportNameTaken", Failing;
    }
}
