//! The Device, DeviceService and DeviceProfile resources.
