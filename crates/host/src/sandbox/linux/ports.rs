//! nibiru's side of a running sandbox: it answers the helper, and joins the sandbox's loopback to the proxy,
//! to other confined commands' servers and, once the user agrees, to this machine.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::unix::AsyncFd;
use tokio::net::{TcpListener, TcpStream};

use tokio_util::sync::{CancellationToken, DropGuard};

use super::channel::{self, Channel, Left, Message};
use super::git_grant;
use super::sockets::may_be_listening;
use crate::lock;
use crate::sandbox::access::connect;
use crate::sandbox::blocked::Blocked;
use crate::sandbox::{Question, Terms, proxy};
use crate::snapshot::Witness;

/// Where commands find the proxy. Nothing listens there: the helper hands such connections over.
pub(super) const PROXY_PORT: u16 = 31280;
/// A test suite opens thousands of servers; only a command's latest are reachable from outside it.
const SERVERS_PER_COMMAND: usize = 32;
const HANDOVER_LIMIT: Duration = Duration::from_secs(30);

/// The servers of the session's confined commands.
#[derive(Default)]
pub(super) struct Ports(Mutex<HashMap<u16, Port>>);

#[derive(Default)]
struct Port {
    /// Each command has its own loopback, so several may use one port. The last one counts.
    servers: Vec<(Arc<Link>, SocketAddr)>,
    /// Keeps the same port open on this machine's loopback.
    door: Option<DropGuard>,
}

/// The line to one command's helper.
struct Link {
    channel: AsyncFd<Channel>,
    terms: Terms,
    gone: CancellationToken,
}

impl Ports {
    /// Serves a command until its last process ends, and gives how it ended. If it leaves processes behind,
    /// `exited_early` gets the exit code instead, at once.
    pub(super) fn attend<Early: FnMut(i32) + Send>(
        self: &Arc<Self>,
        channel: Channel,
        terms: Terms,
        exited_early: Early,
    ) -> io::Result<impl Future<Output = Option<(i32, Left)>> + use<Early>> {
        let link = Arc::new(Link { channel: channel.into_async()?, terms, gone: CancellationToken::new() });
        let ports = self.clone();
        Ok(async move {
            let mut listening = VecDeque::new();
            let end = ports.answer(&link, &mut listening, exited_early).await;
            link.gone.cancel();
            listening.into_iter().for_each(|port| ports.remove(&link, port));
            end
        })
    }

    async fn answer(
        self: &Arc<Self>,
        link: &Arc<Link>,
        listening: &mut VecDeque<u16>,
        mut exited_early: impl FnMut(i32),
    ) -> Option<(i32, Left)> {
        loop {
            let (message, attached) = channel::next(&link.channel).await.ok()?;
            let mut attached = attached.into_iter();
            match (message, attached.next().map(Channel::from), attached.next()) {
                (Message::Exited { code, left: Left::Processes }, ..) => {
                    link.terms.log.note(Blocked::Leftovers);
                    exited_early(code);
                }
                (Message::Exited { code, left }, ..) => return Some((code, left)),
                (Message::Blocked(blocked), ..) => link.terms.log.note(blocked),
                (Message::Listening(address), ..) => {
                    listening.retain(|port| *port != address.port());
                    listening.push_back(address.port());
                    self.add(link, address);
                    if listening.len() > SERVERS_PER_COMMAND {
                        self.remove(link, listening.pop_front()?);
                    }
                }
                (Message::MayWrite(path), Some(answer), _) => {
                    let is_protected = link.terms.layout.limits.is_protected.as_ref();
                    let _ =
                        is_protected.is_none_or(|test| !test(&path)).then(|| answer.send(&Message::Yes, &[]));
                }
                (Message::Watches(folder), Some(answer), _) => {
                    link.consult(answer, move |witness| witness.watches(folder.as_ref())).await;
                }
                (Message::Touching(touch), Some(answer), _) => {
                    link.consult(answer, move |witness| witness.allows(&touch)).await;
                }
                (Message::OpenGitDirectory { dir, relinks }, Some(answer), _) => {
                    let layout = link.terms.layout.clone();
                    tokio::task::spawn_blocking(move || {
                        let opened = git_grant::open(&layout, dir.as_ref(), relinks)?;
                        answer.send(&Message::Yes, &[opened.as_fd()]).ok()
                    });
                }
                (Message::Connect(address), Some(answer), Some(listener)) => {
                    tokio::spawn(self.clone().connect_out(link.clone(), address, answer, listener));
                }
                _ => {}
            }
        }
    }

    async fn connect_out(
        self: Arc<Self>,
        link: Arc<Link>,
        to: SocketAddr,
        answer: Channel,
        listener: OwnedFd,
    ) -> io::Result<()> {
        let accept = async || {
            let listener = std::net::TcpListener::from(listener);
            listener.set_nonblocking(true)?;
            answer.send(&Message::Yes, &[])?;
            let (client, _) =
                tokio::time::timeout(HANDOVER_LIMIT, TcpListener::from_std(listener)?.accept()).await??;
            client.set_nodelay(true).map(|()| client)
        };
        if to.port() == PROXY_PORT {
            return proxy::serve(accept().await?, &link.terms.network, &link.gone).await;
        }
        let Some(Some(mut server)) = link.gone.run_until_cancelled(self.find_server(&link, to)).await else {
            return Ok(());
        };
        tokio::io::copy_bidirectional(&mut accept().await?, &mut server).await.map(drop)
    }

    async fn find_server(&self, link: &Arc<Link>, to: SocketAddr) -> Option<TcpStream> {
        let (servers, door_is_ours) = self.servers(to.port());
        for (other, address) in servers.iter().filter(|(other, _)| !Arc::ptr_eq(other, link)) {
            if let Ok(server) = other.dial(*address).await {
                return Some(server);
            }
        }
        let is_its_own = servers.iter().any(|(other, _)| Arc::ptr_eq(other, link));
        // No question about a port that is closed: a command may be waiting for its own server to come up.
        if door_is_ours || is_its_own || !may_be_listening(to).unwrap_or(true) {
            return None;
        }
        link.terms.network.admit_address("localhost", to.ip(), to.port()).await.ok()?;
        connect(to).await.ok()
    }

    /// Newest first, and whether this machine's port is held by us.
    fn servers(&self, port: u16) -> (Vec<(Arc<Link>, SocketAddr)>, bool) {
        let describe = |port: &Port| (port.servers.iter().rev().cloned().collect(), port.door.is_some());
        lock(&self.0).get(&port).map(describe).unwrap_or_default()
    }

    fn add(self: &Arc<Self>, link: &Arc<Link>, address: SocketAddr) {
        let mut ports = lock(&self.0);
        let port = ports.entry(address.port()).or_default();
        port.servers.retain(|(other, known)| !Arc::ptr_eq(other, link) || *known != address);
        port.servers.push((link.clone(), address));
        if port.door.is_none() {
            port.door = self.open_door(address.port()).ok();
        }
        if port.door.is_none() {
            link.terms.log.note(Blocked::PortTaken(address.port()));
        }
    }

    fn remove(&self, link: &Arc<Link>, number: u16) {
        let mut ports = lock(&self.0);
        if let Some(port) = ports.get_mut(&number) {
            port.servers.retain(|(other, _)| !Arc::ptr_eq(other, link));
        }
        ports.retain(|_, port| !port.servers.is_empty());
    }

    /// The user is asked only when something knocks, so a test's server raises no question.
    fn open_door(self: &Arc<Self>, port: u16) -> io::Result<DropGuard> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let (listener, ports, closed) =
            (TcpListener::from_std(listener)?, self.clone(), CancellationToken::new());
        tokio::spawn(closed.clone().run_until_cancelled_owned(async move {
            while let Ok((visitor, _)) = listener.accept().await {
                tokio::spawn(ports.clone().let_in(visitor, port));
            }
        }));
        Ok(closed.drop_guard())
    }

    async fn let_in(self: Arc<Self>, mut visitor: TcpStream, port: u16) -> io::Result<()> {
        for (link, address) in self.servers(port).0 {
            let asked = link.gone.run_until_cancelled(link.terms.network.user_agrees(Question::Expose(port)));
            if asked.await != Some(true) {
                break;
            }
            if let Ok(mut server) = link.dial(address).await {
                visitor.set_nodelay(true)?;
                return tokio::io::copy_bidirectional(&mut visitor, &mut server).await.map(drop);
            }
        }
        Ok(())
    }
}

impl Link {
    /// Off the runtime's thread, as keeping a file may take a copy.
    async fn consult(&self, answer: Channel, question: impl FnOnce(Witness) -> bool + Send + 'static) {
        let Some(witness) = self.terms.layout.limits.witness.clone() else { return };
        let _ =
            tokio::task::spawn_blocking(move || question(witness).then(|| answer.send(&Message::Yes, &[])))
                .await;
    }

    async fn dial(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let answer = self.channel.get_ref().request(&Message::Dial(address), None)?.into_async()?;
        let socket = channel::next(&answer).await?.1.pop().ok_or(io::ErrorKind::ConnectionRefused)?;
        let stream = std::net::TcpStream::from(socket);
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        TcpStream::from_std(stream)
    }
}
