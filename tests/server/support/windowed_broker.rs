use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use bytes::BytesMut;
use rumqttc::{ConnAck, ConnectReturnCode, Packet, Publish, QoS, SubAck, SubscribeReasonCode};

const MAX_PACKET_BYTES: usize = 4096;
const WINDOW: usize = 20;

/// Starts a broker that sends one client a session's `backlog`, and returns its URL. Unlike
/// mosquitto 2.0.11, it keeps to its window. As on a slow link, the answer to the first ping comes
/// together with the second window.
pub fn start_windowed_broker(backlog: Vec<String>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("mqtt://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || serve(listener.accept().unwrap().0, backlog));
    url
}

fn serve(mut client: TcpStream, backlog: Vec<String>) {
    let mut backlog = backlog.into_iter().zip(1..).map(|(payload, pkid)| {
        Packet::Publish(Publish { pkid, ..Publish::new("a", QoS::AtLeastOnce, payload) })
    });
    let mut unread = BytesMut::new();
    let mut output = BytesMut::new();
    let mut chunk = [0; MAX_PACKET_BYTES];
    let mut may_send = true;
    client.set_nodelay(true).unwrap();
    while let Ok(count @ 1..) = client.read(&mut chunk) {
        unread.extend(&chunk[..count]);
        while let Ok(packet) = Packet::read(&mut unread, MAX_PACKET_BYTES) {
            let answers: Vec<_> = match packet {
                Packet::Connect(_) => {
                    let resumed = Packet::ConnAck(ConnAck::new(ConnectReturnCode::Success, true));
                    [resumed].into_iter().chain(backlog.by_ref().take(WINDOW)).collect()
                }
                Packet::Subscribe(request) => {
                    may_send = false;
                    let granted = SubscribeReasonCode::Success(QoS::AtLeastOnce);
                    let codes = vec![granted; request.filters.len()];
                    vec![Packet::SubAck(SubAck::new(request.pkid, codes))]
                }
                Packet::PubAck(_) => {
                    may_send = true;
                    backlog.next().into_iter().collect()
                }
                Packet::PingReq => vec![Packet::PingResp],
                _ => Vec::new(),
            };
            for answer in answers {
                answer.write(&mut output, MAX_PACKET_BYTES).unwrap();
            }
        }
        if may_send {
            let _ = client.write_all(&output.split());
        }
    }
}
