FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts scripts
COPY libs libs
COPY src src
RUN npm run build

# The gateway and its dependencies are bundled, so the image needs no node_modules.
FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/dist/gateway dist/gateway
COPY --from=build /app/dist/vendor dist/vendor
RUN install -d -o node -g node /data
ENV NODE_ENV=production DATA_DIR=/data
USER node
VOLUME /data
EXPOSE 9999 9990
HEALTHCHECK --interval=5s --start-period=15s CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.ADMIN_PORT || 9990}/health/ready`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["node", "dist/gateway/main.js"]
CMD ["serve"]
