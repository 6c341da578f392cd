package bench;

import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.LocalCluster;
import org.apache.storm.generated.KillOptions;
import org.apache.storm.shade.org.apache.zookeeper.server.NIOServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServer;

/** Runs Storm Trident in local mode. Each run is a topology of its own, since an idle one keeps the cores busy. */
public final class Main {
    private final LocalCluster cluster;
    private int runs;

    public static void main(String[] args) {
        Driver.serve(args, () -> new Main()::run);
    }

    private Main() throws Exception {
        String loopback = InetAddress.getLoopbackAddress().getHostAddress();
        Map<String, Object> settings = Map.of(
                Config.STORM_ZOOKEEPER_SERVERS, List.of(loopback),
                Config.STORM_ZOOKEEPER_PORT, startZooKeeper(),
                Config.STORM_LOCAL_HOSTNAME, loopback,
                // These only shorten the waits between runs.
                DaemonConfig.NIMBUS_MONITOR_FREQ_SECS, 1,
                DaemonConfig.SUPERVISOR_MONITOR_FREQUENCY_SECS, 1,
                Config.SUPERVISOR_WORKER_SHUTDOWN_SLEEP_SECS, 1);
        cluster = new LocalCluster.Builder().withSupervisors(1).withDaemonConf(settings).build();
    }

    /** Gives its port. The ZooKeeper that a local cluster starts for itself listens on every interface. */
    private static int startZooKeeper() throws Exception {
        // Trident stores each batch's id there, and our side waits for no disk either.
        System.setProperty("zookeeper.forceSync", "no");
        File folder = Files.createTempDirectory("zookeeper").toFile();
        var connections = new NIOServerCnxnFactory();
        connections.configure(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        connections.startup(new ZooKeeperServer(folder, folder, 2_000));
        return connections.getLocalPort();
    }

    private void run(Run run) throws Exception {
        String name = "run" + ++runs;
        Parts.reset(run.job);
        cluster.submitTopology(name, settings(), Topologies.of(name, run.job));
        Parts.awaitCommit();
        Sums.moveTo(run.answer);

        var atOnce = new KillOptions();
        atOnce.set_wait_secs(0);
        cluster.killTopologyWithOpts(name, atOnce);
        Parts.awaitClose();
    }

    /** Plain programs get these too: the defaults would measure a timer of 500 ms, and hang on large batches. */
    private static Config settings() {
        var settings = new Config();
        settings.put(Config.TOPOLOGY_TRIDENT_BATCH_EMIT_INTERVAL_MILLIS, 1);
        settings.put(Config.TOPOLOGY_PRODUCER_BATCH_SIZE, 1_000);
        settings.put(Config.TOPOLOGY_EXECUTOR_RECEIVE_BUFFER_SIZE, 1 << 20);
        settings.setMaxSpoutPending(Parts.MAX_PENDING);
        settings.setMessageTimeoutSecs(Parts.PATIENCE_SECONDS);
        return settings;
    }
}
