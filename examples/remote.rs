//! One fit across two of Burn's remote servers, each of which holds half of the rows.
//!
//! Run it with `cargo run --release --features remote --example remote`. The servers here are threads that listen on
//! 127.0.0.1 only. WebSocket traffic is not encrypted: see `docs/devices.md` before putting one on another machine.

use std::error::Error;
use std::net::TcpListener;

use burn::prelude::*;

use burn::server::{RemoteServer, TokenAuthorizer, WebSocketTransport};
use burn::tensor::DType;
use logitnet::{Classifier, Shard, Table};
use rand::TryRng;
use rand::rngs::SysRng;

/// Starts a server that lets in only whoever has `token`, and connects to it.
fn remote_device(token: &str) -> Result<Device, Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("ws://{}", listener.local_addr()?);
    let server = RemoteServer::new([Device::flex()]).with_authorizer(TokenAuthorizer::new(token)?);
    std::thread::spawn(move || server.serve(WebSocketTransport::from_listener(listener)));
    Ok(logitnet::connect(&url, token)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let penguins = Table::read("examples/data/penguins.csv")?;
    let (lengths, depths) = (penguins.numbers("bill_length_mm")?, penguins.numbers("bill_depth_mm")?);
    let species = penguins.text("species")?;
    let measured: Vec<usize> = (0..penguins.rows()).filter(|&row| !lengths[row].is_nan()).collect();
    let inputs: Vec<f64> = measured.iter().flat_map(|&row| [lengths[row], depths[row]]).collect();
    let labels: Vec<u32> = measured.iter().map(|&row| u32::from(species[row] == "Adelie")).collect();

    let token = format!("{:016x}{:016x}", SysRng.try_next_u64()?, SysRng.try_next_u64()?);
    let (half, mut shards) = (labels.len().div_ceil(2), Vec::new());
    for (inputs, labels) in inputs.chunks(2 * half).zip(labels.chunks(half)) {
        let device = remote_device(&token)?;
        let inputs = Tensor::<1>::from_data(inputs, (&device, DType::F64)).reshape([labels.len(), 2]);
        shards.push(Shard { inputs, labels: Tensor::from_data(labels, &device) });
    }

    let (apart, together) = (Classifier::new().fit_shards(&shards)?, Classifier::new().fit_slices(&inputs, &labels)?);
    println!("Is it an Adelie? V1 is the bill's length and V2 its depth.\n");
    println!("{:12} {:>14} {:>14}", "term", "two servers", "one table");
    for term in apart.terms() {
        let [apart, together] = [&apart, &together].map(|model| model.coefficient(&term).unwrap_or(f64::NAN));
        println!("{term:12} {apart:14.8} {together:14.8}");
    }
    Ok(())
}
