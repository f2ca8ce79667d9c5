# Build in the folder of an unpacked release: docker build -t jsprof -f deploy/Dockerfile .
# For https, mount your CA bundle and name it in OTEL_EXPORTER_OTLP_CERTIFICATE.
FROM scratch
COPY jsprof LICENSE THIRD_PARTY_LICENSES /
# kubectl debug replaces the entry point, and looks its command up here.
ENV PATH=/
ENTRYPOINT ["/jsprof"]
