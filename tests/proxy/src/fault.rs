//! The faults, and when they strike.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The server carries a write out, and the caller gets a closed connection or a 500.
    LostReply,
    /// A request is answered 429 or 500, or a write 409, and never reaches the server.
    Refusal,
    /// Lists come one object to a page. A first page breaks off in the middle, and a later one is refused.
    BrokenList,
    /// A watch falls behind the others by up to 1.5 s.
    Lag,
    /// A watch's connection closes in the middle of an event.
    Drop,
    /// A watch ends before an event, and the attempt to resume it is answered 410.
    Expiry,
    /// A watch stays open and delivers nothing more.
    Silence,
}

/// The most chances that pass between two strikes.
const LONGEST_GAP: u8 = 2;

pub(crate) struct FaultSchedule {
    pub(crate) rng: Rng,
    pub(crate) fault: Option<Fault>,
    pub(crate) strikes: usize,
    strikes_left: usize,
    gap: u8,
}

impl FaultSchedule {
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self { gap: rng.u8(..=LONGEST_GAP), rng, fault: None, strikes: 0, strikes_left: 0 }
    }

    pub(crate) fn arm(&mut self, fault: Fault, times: usize) {
        (self.fault, self.strikes_left) = (Some(fault), times);
    }

    /// Offers `fault` a chance, and says whether it takes it.
    pub(crate) fn offer(&mut self, fault: Fault) -> bool {
        if self.fault != Some(fault) || self.strikes_left == 0 {
            return false;
        }
        if self.gap > 0 {
            self.gap -= 1;
            return false;
        }
        self.gap = self.rng.u8(..=LONGEST_GAP);
        self.strikes_left -= 1;
        self.strikes += 1;
        true
    }
}
