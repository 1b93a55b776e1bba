"""An HTTPS proxy that forwards nothing: it answers a token renewal itself, slowly, and notes the token spent."""
import json
import ssl
import subprocess
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

subprocess.run("openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=made-up "
               "-addext subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com".split(), check=True)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("certificate", "key")


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self) -> None:
        self.send_response(200)
        self.end_headers()
        with tls.wrap_socket(self.request, server_side=True) as tunnel:
            Handler(tunnel, self.client_address, self.server)

    def do_GET(self) -> None:
        self.send_error(404)

    def do_POST(self) -> None:
        if not self.path.endswith("/oauth/token"):
            return self.send_error(404)
        with open("spent", "a") as spent:
            print(json.loads(self.rfile.read(int(self.headers["content-length"])))["refresh_token"], file=spent)
        time.sleep(2)
        tokens = {"access_token": "second-access-token", "refresh_token": "second-refresh-token"}
        body = json.dumps({**tokens, "expires_in": 28800, "scope": "user:inference"}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
