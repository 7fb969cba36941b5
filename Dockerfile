FROM python:3.11-slim-trixie AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/atende && /opt/atende/bin/pip install --no-cache-dir --constraint constraints.txt '.[speech]'

FROM python:3.11-slim-trixie
# llama.cpp, which runs the embedded models, needs libgomp1.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home atende \
    && install --directory --owner atende --group atende --mode 700 /data /models /backups
COPY --from=build /opt/atende /opt/atende
ENV PATH=/opt/atende/bin:$PATH ATENDE_DATA_DIR=/data HF_HOME=/models
USER 10001
WORKDIR /home/atende
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["atende"]
CMD ["serve", "--host", "0.0.0.0"]
