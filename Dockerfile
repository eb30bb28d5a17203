FROM python:3.11-slim

RUN --mount=type=bind,target=/source pip install --no-cache-dir /source \
    && useradd --create-home pix2g \
    && install -d -o pix2g /data

USER pix2g
WORKDIR /data
EXPOSE 8765
CMD ["pix2g", "serve", "--host", "0.0.0.0", "--port", "8765", "--db", "/data/site"]
