FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/chat-capsule && /opt/chat-capsule/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/chat-capsule /opt/chat-capsule
RUN useradd --system --uid 10001 chat-capsule && install -d -o chat-capsule -m 700 /data
ENV PATH=/opt/chat-capsule/bin:$PATH \
    MPLCONFIGDIR=/tmp/matplotlib \
    PYTHONUNBUFFERED=1
USER 10001
# The database is made in the working folder.
WORKDIR /data
VOLUME /data
EXPOSE 3000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:3000/healthz', timeout=5)"]
ENTRYPOINT ["chat-capsule"]
CMD ["serve", "--host", "0.0.0.0"]
