// SPDX-License-Identifier: GPL-2.0
//! An HTTP server with a pool of threads, a channel and a shared map.
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{mpsc, Arc, Mutex};
use std::thread;

type Counts = Mutex<BTreeMap<String, u64>>;

fn serve(mut stream: &TcpStream, counts: &Counts) -> Result<()> {
    for line in BufReader::new(stream).lines() {
        let line = line?;
        if !line.is_empty() {
            *counts.lock().unwrap().entry(line).or_default() += 1;
            continue;
        }
        let mut words: Vec<_> = (0..200).map(|n| format!("{:x}", n * 7919 % 1000)).collect();
        words.sort();
        let body = format!("{:?} {}", counts.lock().unwrap(), words.join(" "));
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.write_all((head + &body).as_bytes())?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    let shared = Arc::new((Mutex::new(receiver), Counts::default()));
    for _ in 0..4 {
        let shared = shared.clone();
        thread::spawn(move || loop {
            let stream: TcpStream = shared.0.lock().unwrap().recv().unwrap();
            serve(&stream, &shared.1).ok();
        });
    }
    for stream in TcpListener::bind("127.0.0.1:8080")?.incoming() {
        sender.send(stream?).unwrap();
    }
    Ok(())
}
