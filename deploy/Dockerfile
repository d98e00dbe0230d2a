# From the repository's root: docker build -f deploy/Dockerfile -t tagsim:0.1.0 .

# The full image has a compiler, for platforms on which a dependency has no wheel.
FROM python:3.11.13-bookworm AS build
COPY . /source
RUN python -m venv /opt/tagsim \
    && /opt/tagsim/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11.13-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/tagsim tagsim
COPY --from=build /opt/tagsim /opt/tagsim
# A published port cannot reach the container's loopback. Bound wider, the API needs a token.
ENV PATH=/opt/tagsim/bin:$PATH TAGSIM_HOST=0.0.0.0
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/tagsim
EXPOSE 6066
ENTRYPOINT ["tagsim"]
CMD ["serve"]
