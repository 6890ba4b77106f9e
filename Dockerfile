FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/duebell
WORKDIR /source
COPY requirements/base.txt requirements/
RUN /opt/duebell/bin/pip install --no-cache-dir --no-deps -r requirements/base.txt
COPY . .
RUN /opt/duebell/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home duebell && install -d -o duebell -g duebell -m 700 /data \
    && install -d -o duebell -g duebell /passwords /monitoring
COPY --from=build /opt/duebell /opt/duebell
ENV PATH=/opt/duebell/bin:$PATH DUEBELL_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready', timeout=4)"]
ENTRYPOINT ["duebell"]
CMD ["serve", "--host", "0.0.0.0"]
