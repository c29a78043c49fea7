FROM python:3.11-slim

COPY requirements.txt /tmp/requirements.txt
RUN pip install --no-cache-dir -r /tmp/requirements.txt && useradd --create-home --uid 1000 rnnkit

USER rnnkit
COPY --chown=rnnkit . /home/rnnkit/app
WORKDIR /home/rnnkit/app

# Compile the CPU engine now, so that the container starts quickly.
RUN python -c "import demo.preload"

ENV PYTHONUNBUFFERED=1
EXPOSE 7860
CMD ["python", "-m", "demo", "--public"]
