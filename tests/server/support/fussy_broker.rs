use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use bytes::BytesMut;
use rumqttc::{ConnAck, ConnectReturnCode, Packet, Publish, QoS, SubAck, SubscribeReasonCode};

const MAX_PACKET_BYTES: usize = 4096;

/// Starts a broker with habits that mosquitto lacks, and returns its URL. Like a stock EMQX it
/// refuses `#`, and like RabbitMQ 3.10 it grants `$share/…` and sends nothing. A subscriber to
/// `lab/#` gets one reading.
pub fn start_fussy_broker() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("mqtt://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(|| serve(client));
        }
    });
    url
}

fn serve(mut client: TcpStream) {
    let mut unread = BytesMut::new();
    let mut chunk = [0; MAX_PACKET_BYTES];
    while let Ok(count @ 1..) = client.read(&mut chunk) {
        unread.extend(&chunk[..count]);
        let mut output = BytesMut::new();
        while let Ok(packet) = Packet::read(&mut unread, MAX_PACKET_BYTES) {
            for answer in answers(packet) {
                answer.write(&mut output, MAX_PACKET_BYTES).unwrap();
            }
        }
        let _ = client.write_all(&output);
    }
}

fn answers(packet: Packet) -> Vec<Packet> {
    match packet {
        Packet::Connect(_) => {
            vec![Packet::ConnAck(ConnAck::new(ConnectReturnCode::Success, false))]
        }
        Packet::PingReq => vec![Packet::PingResp],
        Packet::Subscribe(request) => {
            let filters = || request.filters.iter().map(|filter| filter.path.as_str());
            let code = |filter| match filter {
                "#" => SubscribeReasonCode::Failure,
                _ => SubscribeReasonCode::Success(QoS::AtMostOnce),
            };
            let reading =
                || Packet::Publish(Publish::new("lab/temperature", QoS::AtMostOnce, "21.5"));
            let granted = Packet::SubAck(SubAck::new(request.pkid, filters().map(code).collect()));
            [granted]
                .into_iter()
                .chain(filters().any(|filter| filter == "lab/#").then(reading))
                .collect()
        }
        _ => Vec::new(),
    }
}
