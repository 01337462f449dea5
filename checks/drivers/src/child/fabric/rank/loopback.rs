//! Sees to it that no message leaves this machine, or reaches another program on it.

use crate::shared_memory::FilePrefix;
use procfs::process::{FDTarget, Process};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

/// How the shm provider spells a name that the application has chosen.
const SHARED_SCHEME: &[u8] = b"fi_ns://";

#[derive(Clone)]
pub struct Guard {
    prefix: FilePrefix,
    /// The sockets that were open before libfabric was used, by inode.
    inherited: BTreeMap<u64, RawFd>,
}

impl Guard {
    pub fn new(prefix: FilePrefix) -> Result<Guard, String> {
        Ok(Guard { prefix, inherited: open_sockets()? })
    }

    /// Accepts a loopback address, or the name of shared memory that the parent will remove.
    pub fn check_name(&self, name: &[u8]) -> Result<(), String> {
        let is_own_file =
            name.strip_prefix(SHARED_SCHEME).is_some_and(|file| self.prefix.begins(file));
        match internet(name) {
            Some(address) if is_loopback(address) => Ok(()),
            Some(address) => Err(format!("an endpoint's address is {address}, not loopback")),
            None if is_own_file => Ok(()),
            None => {
                let text = name.split(|&byte| byte == 0).next().unwrap_or_default().escape_ascii();
                Err(format!("an endpoint's name, `{text}`, is not known to be local"))
            }
        }
    }

    /// Checks both ends of every socket that libfabric has opened.
    pub fn check_sockets(&self) -> Result<(), String> {
        let sockets = open_sockets()?;
        let new = sockets.iter().filter(|(inode, _)| !self.inherited.contains_key(inode));
        new.flat_map(|(_, &socket)| {
            [libc::getsockname, libc::getpeername].map(|ask| end(socket, ask))
        })
        .flatten()
        .try_for_each(|address| check_end(&address))
    }
}

fn open_sockets() -> Result<BTreeMap<u64, RawFd>, String> {
    let files = Process::myself().and_then(|process| process.fd());
    let files = files.map_err(|error| format!("cannot list the open sockets: {error}"))?;
    let socket = |file: procfs::process::FDInfo| match file.target {
        FDTarget::Socket(inode) => Some((inode, file.fd)),
        _ => None,
    };
    Ok(files.flatten().filter_map(socket).collect())
}

type AskEnd = unsafe extern "C" fn(c_int, *mut libc::sockaddr, *mut libc::socklen_t) -> c_int;

/// A socket that has just been closed has no ends, and one that is not connected has one.
fn end(socket: RawFd, ask: AskEnd) -> Option<[u8; 128]> {
    let mut address = [0_u8; 128];
    let mut length = address.len() as libc::socklen_t;
    // SAFETY: the kernel copies at most `length` bytes, and needs no alignment.
    (unsafe { ask(socket, address.as_mut_ptr().cast(), &raw mut length) } == 0).then_some(address)
}

fn check_end(end: &[u8]) -> Result<(), String> {
    let is_unbound = |address: SocketAddr| address.ip().is_unspecified() && address.port() == 0;
    match (internet(end), family(end)) {
        (Some(address), _) if is_loopback(address) || is_unbound(address) => Ok(()),
        (Some(address), _) => Err(format!("a socket has the address {address}, not loopback")),
        (None, libc::AF_UNIX | libc::AF_NETLINK) => Ok(()),
        (None, family) => Err(format!("a socket of family {family} is not known to be local")),
    }
}

fn is_loopback(address: SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

fn family(address: &[u8]) -> c_int {
    address.first_chunk().map_or(libc::AF_UNSPEC, |&bytes| u16::from_ne_bytes(bytes).into())
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
fn internet(address: &[u8]) -> Option<SocketAddr> {
    let host = match family(address) {
        libc::AF_INET => IpAddr::from(*address.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*address.get(8..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(host, u16::from_be_bytes([address[2], address[3]])))
}

/// Keeps a closed endpoint's port from other programs, since a scenario may still send to it.
///
/// The sockets that hold it refuse whatever comes, as a free port does. A port that cannot be
/// bound is still in use, and so is not handed out either.
pub fn hold_port(name: &[u8]) -> Vec<OwnedFd> {
    if !internet(name).is_some_and(|address| address.is_ipv4() && is_loopback(address)) {
        return Vec::new();
    }
    let (address, length) = (name.as_ptr().cast(), size_of::<libc::sockaddr_in>() as _);
    // SAFETY: an endpoint's name holds a whole address, `reuse` outlives the call, and nothing
    // else owns the new sockets.
    unsafe {
        let stream = libc::socket(libc::AF_INET, libc::SOCK_STREAM, 0);
        let (reuse, size): (c_int, _) = (1, size_of::<c_int>() as _);
        let reuse = (&raw const reuse).cast();
        libc::setsockopt(stream, libc::SOL_SOCKET, libc::SO_REUSEADDR, reuse, size);
        libc::bind(stream, address, length);
        // Connected to itself, it takes datagrams from no one else.
        let datagram = libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0);
        if libc::bind(datagram, address, length) == 0 {
            libc::connect(datagram, address, length);
        }
        let opened = [stream, datagram].into_iter().filter(|&socket| socket >= 0);
        opened.map(|socket| OwnedFd::from_raw_fd(socket)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::UdpSocket;
    use std::os::fd::AsRawFd;

    /// The bytes of an address. Nothing is ever bound or sent to it.
    fn made_up(address: &str) -> Vec<u8> {
        let address: SocketAddr = address.parse().unwrap();
        let (family, host) = match address.ip() {
            IpAddr::V4(host) => (libc::AF_INET, [&host.octets()[..], &[0; 8]].concat()),
            IpAddr::V6(host) => (libc::AF_INET6, [&[0; 4][..], &host.octets(), &[0; 4]].concat()),
        };
        [&(family as u16).to_ne_bytes()[..], &address.port().to_be_bytes(), &host].concat()
    }

    #[test]
    fn only_loopback_addresses_pass() {
        let guard = Guard::new(FilePrefix::fresh()).unwrap();
        for address in ["127.0.0.1:9", "127.3.2.1:0", "[::1]:9", "[::ffff:127.0.0.1]:9"] {
            assert_eq!(
                guard.check_name(&made_up(address)).and(check_end(&made_up(address))),
                Ok(())
            );
        }
        for address in ["203.0.113.7:9", "0.0.0.0:9", "[::]:9", "[2001:db8::1]:9"] {
            assert!(guard.check_name(&made_up(address)).unwrap_err().contains(address));
            assert!(check_end(&made_up(address)).unwrap_err().contains(address));
        }
        let unbound = made_up("0.0.0.0:0");
        assert!(check_end(&unbound).is_ok() && guard.check_name(&unbound).is_err());
        assert!(check_end(&(libc::AF_PACKET as u16).to_ne_bytes()).is_err());
    }

    #[test]
    fn only_the_childs_own_shared_memory_passes() {
        let prefix = FilePrefix::fresh();
        let guard = Guard::new(prefix.clone()).unwrap();
        assert_eq!(guard.check_name(format!("fi_ns://{}\0", prefix.name(3)).as_bytes()), Ok(()));
        for name in
            [format!("fi_ns://{}", FilePrefix::fresh().name(3)), prefix.name(3), String::new()]
        {
            assert!(guard.check_name(name.as_bytes()).is_err(), "{name}");
        }
    }

    #[test]
    fn a_new_socket_is_seen_and_its_port_can_be_held() {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let (address, descriptor) = (socket.local_addr().unwrap(), socket.as_raw_fd());
        assert!(open_sockets().unwrap().values().any(|&open| open == descriptor));
        let name = end(descriptor, libc::getsockname).unwrap();
        assert_eq!(internet(&name), Some(address));
        drop(socket);
        let _held = hold_port(&name);
        assert!(UdpSocket::bind(address).is_err());
    }
}
