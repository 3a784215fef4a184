use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::spawn;

/// Stands between Sellout and a server, and breaks as a network would.
#[derive(Clone)]
pub(crate) struct Cable {
    pub(crate) address: SocketAddr,
    shared: Arc<(Mutex<Faults>, Condvar)>,
}

#[derive(Default)]
struct Faults {
    is_unplugged: bool,
    cut_commit_after: Option<&'static str>,
    holds_commit: bool,
}

impl Cable {
    pub(crate) fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let cable = Self { address: listener.local_addr().unwrap(), shared: Arc::default() };
        let shared = cable.clone();
        spawn(move || listener.incoming().flatten().for_each(|client| _ = shared.join(client, server)));
        cable
    }

    /// Nothing passes, and neither side is told.
    pub(crate) fn unplug(&self) {
        self.change(|faults| faults.is_unplugged = true);
    }

    /// The next connection that has named `marker` is cut at its `COMMIT`, which reaches the server on `mend`.
    pub(crate) fn cut_commit_after(&self, marker: &'static str) {
        self.change(|faults| (faults.cut_commit_after, faults.holds_commit) = (Some(marker), true));
    }

    pub(crate) fn has_cut(&self) -> bool {
        self.shared.0.lock().unwrap().cut_commit_after.is_none()
    }

    pub(crate) fn mend(&self) {
        self.change(|faults| *faults = Faults::default());
    }

    fn change(&self, change: impl FnOnce(&mut Faults)) {
        change(&mut self.shared.0.lock().unwrap());
        self.shared.1.notify_all();
    }

    fn join(&self, client: TcpStream, server: SocketAddr) -> std::io::Result<()> {
        let server = TcpStream::connect(server)?;
        for (from, to) in [(client.try_clone()?, server.try_clone()?), (server, client)] {
            let cable = self.clone();
            spawn(move || (cable.carry(&from, &to), to.shutdown(Shutdown::Write)));
        }
        Ok(())
    }

    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream) -> std::io::Result<()> {
        to.set_nodelay(true)?;
        let ((faults, changed), mut buffer, mut is_marked) = (&*self.shared, vec![0; 1 << 18], false);
        while let length @ 1.. = from.read(&mut buffer)? {
            let sent = String::from_utf8_lossy(&buffer[..length]);
            let mut faults = changed.wait_while(faults.lock().unwrap(), |faults| faults.is_unplugged).unwrap();
            is_marked |= faults.cut_commit_after.is_some_and(|marker| sent.contains(marker));
            // As PostgreSQL's and MySQL's protocols frame it.
            let is_commit = (sent.starts_with('Q') && sent.contains("COMMIT\0")) || sent.contains("\x03COMMIT;");
            if is_marked && is_commit && faults.cut_commit_after.take().is_some() {
                from.shutdown(Shutdown::Both)?;
                faults = changed.wait_while(faults, |faults| faults.holds_commit).unwrap();
            }
            drop(faults);
            to.write_all(&buffer[..length])?;
        }
        Ok(())
    }
}
