//! Reaching one of Burn's remote servers.

use std::sync::mpsc;
use std::time::Duration;

use burn::remote::RemoteHost;
use burn::tensor::Device;

use crate::message::{Error, ErrorKind, Result};

/// Burn on its own tries an absent server for 16 seconds, and waits on a silent one without end.
const PATIENCE: Duration = Duration::from_secs(5);

/// The first device of the Burn server at a WebSocket `url` such as `ws://127.0.0.1:3000`, for a [`Shard`](crate::Shard).
///
/// A wrong token is an error at once, and so is a server that has not answered in five seconds. The traffic, token
/// included, is not encrypted.
pub fn connect(url: &str, token: &str) -> Result<Device> {
    let (host, (sender, receiver)) = (RemoteHost::websocket(url).with_credential(token), mpsc::channel());
    std::thread::spawn(move || {
        sender.send(Device::remote_options(&host).init().map_err(|cause| cause.to_string())).ok()
    });
    let answer =
        receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| Err(format!("no answer in {} seconds", PATIENCE.as_secs())));
    let help = "check the address and the token, and that the server is running";
    answer.map_err(|cause| Error::new(ErrorKind::Device, format!("cannot connect to {url}: {cause}"), help))
}
