# A thermostat that the cloud adds to the EdgeX of the pool store, and holds at 21 degrees. See docs/how-to/devices.md.
apiVersion: iot.openyurt.io/v1alpha1
kind: DeviceService
metadata:
  name: modbus
spec:
  nodePool: store
  managed: true
  baseAddress: http://edgex-device-modbus:59901
---
apiVersion: iot.openyurt.io/v1alpha1
kind: DeviceProfile
metadata:
  name: thermostat
spec:
  nodePool: store
  deviceResources:
    - name: Temperature
      description: What the room has
      isHidden: false
      properties: {valueType: Int32, readWrite: R, units: C}
      attributes: {primaryTable: INPUT_REGISTERS, startingAddress: "4"}
    - name: Target
      description: What the room should have
      isHidden: false
      properties: {valueType: Int32, readWrite: RW, units: C, minimum: "5", maximum: "30"}
      attributes: {primaryTable: HOLDING_REGISTERS, startingAddress: "8"}
---
apiVersion: iot.openyurt.io/v1alpha1
kind: Device
metadata:
  name: hall
spec:
  nodePool: store
  managed: true
  notify: false
  serviceName: modbus
  profileName: thermostat
  adminState: UNLOCKED
  operatingState: UP
  protocols:
    modbus-tcp: {Address: 192.0.2.7, Port: "502", UnitID: "1"}
  deviceProperties:
    Target: {name: Target, desiredValue: "21"}
