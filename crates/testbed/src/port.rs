use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket};

/// Below the range from which the system gives ports to outgoing connections.
const RANGE: std::ops::Range<u16> = 12_000..30_000;

/// A loopback port that no other test takes while this is alive, even when its server is down for a restart.
pub struct Port {
    pub number: u16,
    _reservation: UdpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        let [port] = Self::reserve_apart([0]);
        port
    }

    /// Ports at these distances from one number, for a server that works out its other ports from its first.
    pub fn reserve_apart<const N: usize>(distances: [u16; N]) -> [Self; N] {
        let try_reserve = |number: u16| {
            // A UDP port is a different thing from the TCP port with its number, so it can stand for the reservation.
            let reservation = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            Some(Self { number, _reservation: reservation }).filter(|port| !port.is_listening())
        };
        let try_all = |first: u16| {
            distances.iter().map(|apart| try_reserve(first + apart)).collect::<Option<Vec<_>>>()?.try_into().ok()
        };
        (0..1000).find_map(|_| try_all(fastrand::u16(RANGE))).expect("a port is free")
    }

    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }

    pub fn is_listening(&self) -> bool {
        TcpStream::connect(self.address()).is_ok()
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address().fmt(f)
    }
}
