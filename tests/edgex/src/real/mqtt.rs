//! Mosquitto, which is the message bus of EdgeX 4.

use std::{
    fs,
    io::{self, BufReader, Read, Write},
    net::{Ipv4Addr, TcpStream},
    path::Path,
    process::Command,
    thread,
};

use yurt_testbed::{Process, needed, wait_until};

use super::{LOOPBACK, approval};

const CONNECT: u8 = 0x10;
const PUBLISH: u8 = 0x30;
const SUBSCRIBE: u8 = 0x82;

pub(super) fn start(folder: &Path, port: u16) -> Process {
    let settings = folder.join("mosquitto.conf");
    let text = format!("listener {port} {LOOPBACK}\nallow_anonymous true\nset_tcp_nodelay true\nuser root\n");
    fs::write(&settings, text).expect("cannot write a configuration");
    let mut broker = Command::new(needed("YURT_UPSTREAM_EDGEX_MOSQUITTO"));
    let broker = Process::spawn(broker.arg("-c").arg(settings), &folder.join("mosquitto.out"));
    wait_until("Mosquitto", || {
        broker.assert_running();
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
    });
    let requests = Mqtt::subscribe(port, "edgex/+/validate/device").expect("cannot subscribe");
    thread::spawn(move || approve_devices(requests));
    broker
}

/// Ends with the broker.
fn approve_devices(mut bus: Mqtt) -> io::Result<()> {
    loop {
        let packet = bus.receive()?;
        let (topic, message) = packet[2..].split_at(u16::from_be_bytes([packet[0], packet[1]]).into());
        let (topic, approval) = approval(&String::from_utf8_lossy(topic), message, "/")?;
        bus.send(PUBLISH, &[&string(&topic), approval.as_bytes()])?;
    }
}

/// MQTT 3.1.1, at most once.
struct Mqtt(BufReader<TcpStream>);

impl Mqtt {
    fn subscribe(port: u16, filter: &str) -> io::Result<Self> {
        let mut bus = Self(BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?));
        let (level, clean_session, no_keep_alive) = ([4], [2], [0, 0]);
        bus.send(CONNECT, &[&string("MQTT"), &level, &clean_session, &no_keep_alive, &string("device-service")])?;
        bus.receive()?;
        let (packet_id, at_most_once) = ([0, 1], [0]);
        bus.send(SUBSCRIBE, &[&packet_id, &string(filter), &at_most_once])?;
        bus.receive()?;
        Ok(bus)
    }

    fn send(&mut self, kind: u8, parts: &[&[u8]]) -> io::Result<()> {
        let (body, mut packet) = (parts.concat(), vec![kind]);
        // The length goes seven bits at a time, the lowest first.
        for rest in std::iter::successors(Some(body.len()), |rest| Some(rest >> 7).filter(|rest| *rest > 0)) {
            packet.push(rest.to_le_bytes()[0] & 0x7f | u8::from(rest > 0x7f) << 7);
        }
        self.0.get_mut().write_all(&[packet, body].concat())
    }

    /// The body of the next packet.
    fn receive(&mut self) -> io::Result<Vec<u8>> {
        let (mut byte, mut length) = ([0], 0);
        self.0.read_exact(&mut byte)?;
        for shift in [0, 7, 14, 21] {
            self.0.read_exact(&mut byte)?;
            length |= usize::from(byte[0] & 0x7f) << shift;
            if byte[0] < 0x80 {
                break;
            }
        }
        let mut body = vec![0; length];
        self.0.read_exact(&mut body).map(|()| body)
    }
}

fn string(text: &str) -> Vec<u8> {
    [&u16::try_from(text.len()).expect("too long for MQTT").to_be_bytes(), text.as_bytes()].concat()
}
