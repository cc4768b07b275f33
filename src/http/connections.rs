//! The open connections, and which one gives way when there is no room for another.
//!
//! Turning newcomers away would let anyone who holds sockets open keep callers out. So a newcomer
//! always gets in, and takes the place of a connection that has shown no token.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use winze_base::lock;

/// How long a connection may go without a request, its TLS handshake and headers included.
const STRANGER_IDLE: Duration = Duration::from_secs(10);
/// The same, once it has shown a token. Proxies commonly keep theirs for up to 90 seconds.
const KNOWN_IDLE: Duration = Duration::from_secs(120);
/// A newcomer has this long to show its token before it can lose its place.
const GRACE: Duration = Duration::from_millis(100);

pub struct Connections {
    most: u32,
    places: Arc<Semaphore>,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    last_id: u64,
    by_id: HashMap<u64, Connection>,
}

/// What is known of one connection. Each of its requests carries a copy.
#[derive(Clone)]
pub struct Connection {
    network: IpAddr,
    opened: Instant,
    activity: watch::Sender<Activity>,
    pub displaced: CancellationToken,
}

#[derive(Clone, Copy, Default)]
struct Activity {
    requests: usize,
    /// The requests that were let in with a token.
    calls: usize,
    last_call: Option<Instant>,
}

/// Keeps a connection's place until it is dropped.
pub struct Place {
    connections: Arc<Connections>,
    id: u64,
    pub connection: Connection,
    _permit: OwnedSemaphorePermit,
}

/// Counts a request or a call until it is dropped.
pub struct Busy(watch::Sender<Activity>, fn(&mut Activity));

impl Connections {
    pub fn new(most: u32) -> Arc<Self> {
        let places = Arc::new(Semaphore::new(most as usize));
        Arc::new(Self { most, places, open: Mutex::default() })
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        lock(&self.open)
    }

    /// Waits only while every connection is new, or has a call in flight.
    pub async fn enter(self: &Arc<Self>, peer: IpAddr) -> Place {
        let permit = loop {
            if self.places.available_permits() == 0 {
                self.displace();
            }
            if let Ok(Ok(permit)) = timeout(GRACE / 4, self.places.clone().acquire_owned()).await {
                break permit;
            }
        };
        let connection = Connection {
            network: network(peer),
            opened: Instant::now(),
            activity: watch::Sender::default(),
            displaced: CancellationToken::new(),
        };
        let mut open = self.open();
        open.last_id += 1;
        let id = open.last_id;
        open.by_id.insert(id, connection.clone());
        Place { connections: self.clone(), id, connection, _permit: permit }
    }

    /// Closes the oldest stranger of the network that has most of them. While strangers hold under half
    /// of the places, it closes the connection that has gone longest without a call, so that newcomers
    /// do not have to fight over the last place.
    pub fn displace(&self) {
        let (open, now) = (self.open(), Instant::now());
        let (mut strangers, mut idle, mut crowds) = (Vec::new(), Vec::new(), HashMap::new());
        for connection in open.by_id.values() {
            match *connection.activity.borrow() {
                Activity { last_call: None, .. } => {
                    *crowds.entry(connection.network).or_insert(0) += 1;
                    strangers.push(connection);
                }
                Activity { calls: 0, last_call: Some(at), .. } => idle.push((at, connection)),
                Activity { .. } => {}
            }
        }
        let are_few = strangers.len() < open.by_id.len() / 2;
        let idlest = idle.into_iter().min_by_key(|(at, _)| *at).filter(|_| are_few);
        let stranger = strangers
            .into_iter()
            .min_by_key(|stranger| (Reverse(crowds[&stranger.network]), stranger.opened))
            .map(|stranger| (stranger.opened, stranger));
        if let Some((_, loser)) =
            idlest.into_iter().chain(stranger).find(|(since, _)| now >= *since + GRACE)
        {
            loser.displaced.cancel();
        }
    }

    pub async fn all_closed(&self) {
        drop(self.places.acquire_many(self.most).await);
    }
}

/// One subscriber to IPv6 has a whole /64.
fn network(peer: IpAddr) -> IpAddr {
    match peer.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

impl Connection {
    /// Keeps the connection from being idle.
    pub fn request(&self) -> Busy {
        self.activity.send_modify(|activity| activity.requests += 1);
        Busy(self.activity.clone(), |activity| activity.requests -= 1)
    }

    /// Keeps the connection from being displaced. It is no stranger from now on.
    pub fn call(&self) -> Busy {
        self.activity.send_modify(|activity| {
            (activity.calls, activity.last_call) = (activity.calls + 1, Some(Instant::now()));
        });
        Busy(self.activity.clone(), |activity| {
            (activity.calls, activity.last_call) = (activity.calls - 1, Some(Instant::now()));
        })
    }

    /// Returns once there has been no request for as long as is allowed, or for `at_most`.
    pub async fn idle(&self, at_most: Duration) {
        let mut changes = self.activity.subscribe();
        loop {
            let Activity { requests, last_call, .. } = *changes.borrow_and_update();
            let allowed = if last_call.is_some() { KNOWN_IDLE } else { STRANGER_IDLE };
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = sleep(allowed.min(at_most)), if requests == 0 => return,
            }
        }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.send_modify(self.1);
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.connections.open().by_id.remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Opens a connection from each address, lets `act` use them, and returns which one gives way.
    async fn loser<T>(peers: &[&str], act: impl FnOnce(&[Place]) -> T) -> Option<usize> {
        let (connections, mut places) = (Connections::new(100), Vec::new());
        for peer in peers {
            places.push(connections.enter(peer.parse().unwrap()).await);
            sleep(Duration::from_millis(1)).await;
        }
        let _held = act(&places);
        sleep(GRACE).await;
        connections.displace();
        places.iter().position(|place| place.connection.displaced.is_cancelled())
    }

    #[tokio::test]
    async fn the_oldest_stranger_of_the_largest_crowd_gives_way() {
        let peers = ["192.0.2.1", "2001:db8::1", "2001:db8::2", "2001:db8::3"];
        assert_eq!(loser(&peers, |_| ()).await, Some(1));
        assert_eq!(loser(&peers, |places| drop(places[1].connection.call())).await, Some(2));
        assert_eq!(loser(&peers, |places| places[1].connection.request()).await, Some(1));
    }

    #[tokio::test]
    async fn callers_leave_room_for_newcomers_but_never_during_a_call() {
        let peers = ["192.0.2.1"; 4];
        let calls = |places: &[Place]| -> Vec<_> {
            places.iter().map(|place| place.connection.call()).collect()
        };
        assert_eq!(loser(&peers, |places| calls(&places[1..]).split_off(1)).await, Some(1));
        assert_eq!(loser(&peers, |places| calls(&places[1..])).await, Some(0));
        assert_eq!(loser(&peers, calls).await, None);
    }
}
