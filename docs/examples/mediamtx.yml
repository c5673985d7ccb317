# MediaMTX reads one camera, and gives displays a page that plays it, at http://THIS-MACHINE:8888/gate/

hlsAddress: :8888
hlsVariant: mpegts

# Nothing else listens.
rtsp: false
rtmp: false
webrtc: false
srt: false

# Only the displays at these addresses may watch.
authInternalUsers:
  - user: any
    ips: [10.0.0.31]
    permissions:
      - action: read

paths:
  gate:
    source: rtsp://viewer:password@10.0.0.20:554/Streaming/Channels/102
    rtspTransport: tcp
