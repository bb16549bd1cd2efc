FROM python:3.11-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt /source \
    && useradd --uid 1000 --create-home splitdeck \
    && install -d -o splitdeck -m 700 /inbox
USER splitdeck
ENV SPLITDECK_INBOX=/inbox
ENTRYPOINT ["splitdeck"]
