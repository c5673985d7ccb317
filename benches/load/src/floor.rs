//! The floor: a bare loop that writes one ready frame to each socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use socket2::{Domain, Socket, Type};

pub fn serve(port: u16) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).expect("a socket");
    socket
        .bind(&SocketAddr::from(([127, 0, 0, 1], port)).into())
        .and_then(|()| socket.listen(4096))
        .expect("a port");
    let mut sockets: Vec<TcpStream> = Vec::new();
    for mut stream in TcpListener::from(socket).incoming().flatten() {
        let mut start = [0; 4];
        match stream.peek(&mut start).map(|_| &start) {
            Ok(b"GET ") => {
                let _ = stream.read(&mut [0; 1024]).and_then(|_| stream.set_nodelay(true));
                let _ = stream.write_all(b"HTTP/1.1 101 Switching Protocols\r\n\r\n");
                sockets.push(stream);
            }
            Ok(b"POST") => {
                for body in BufReader::new(stream)
                    .lines()
                    .map_while(Result::ok)
                    .filter(|line| line.starts_with('{'))
                {
                    let frame = [&[0x81, 126], &(body.len() as u16).to_be_bytes(), body.as_bytes()]
                        .concat();
                    for mut socket in &sockets {
                        let _ = socket.write_all(&frame);
                    }
                }
            }
            _ => {}
        }
    }
}
