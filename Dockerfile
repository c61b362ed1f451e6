# The image that `kubestep manifest`, init containers and Helm hooks run.
FROM node:24-alpine AS build
WORKDIR /source
COPY . .
RUN npm run prepare

FROM node:24-alpine
COPY --from=build /source/dist/cli /source/dist/THIRD-PARTY-NOTICES.txt /source/LICENSE /opt/kubestep/
RUN ln -s /opt/kubestep/kubestep.js /usr/local/bin/kubestep
# A number, because Kubernetes cannot check runAsNonRoot against a name.
USER 65534:65534
ENTRYPOINT ["kubestep"]
