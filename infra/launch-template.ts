import { Fn } from "aws-cdk-lib";
import type { CfnLaunchTemplate } from "aws-cdk-lib/aws-ec2";
import { SCRATCH_FOLDER } from "../shared/contract/settings.ts";
import type { Capacity } from "./capacity.ts";

/** On each root volume, beside the jobs' own disk: the system, the drivers and the images. */
const SYSTEM_GIB = 50;

const BOUNDARY = "==SLOTWISE==";

/** Stripes the instance's own disks into one folder. EBS volumes are NVMe too, so the model tells them apart. */
const MOUNT_SCRATCH = `#!/bin/bash
set -euo pipefail
mkdir -p -m 1777 ${SCRATCH_FOLDER}
disks=($(lsblk -dnpo NAME,MODEL | awk '/Instance Storage/ { print $1 }'))
[ \${#disks[@]} -gt 0 ] || exit 0
disk=\${disks[0]}
if [ \${#disks[@]} -gt 1 ]; then
  command -v mdadm || dnf install -y mdadm
  disk=/dev/md0
  mdadm --create $disk --run --level=0 --raid-devices=\${#disks[@]} "\${disks[@]}"
fi
mkfs.xfs -f $disk
mount -o noatime $disk ${SCRATCH_FOLDER}
chmod 1777 ${SCRATCH_FOLDER}`;

export function launchTemplateData(
  { disk, options }: Capacity,
  securityGroupId: string,
  kmsKeyId: string | undefined,
): CfnLaunchTemplate.LaunchTemplateDataProperty {
  const { reservation, efaCards } = options;
  const ebs = { volumeSize: Math.ceil(disk / 1024) + SYSTEM_GIB, volumeType: "gp3", throughput: 250, kmsKeyId };
  const scripts = [...(options.scratch ? [MOUNT_SCRATCH] : []), ...options.userData];
  const cards = Array.from({ length: efaCards }, (_, card) => ({
    networkCardIndex: card,
    deviceIndex: Math.min(card, 1),
    interfaceType: "efa",
    groups: [securityGroupId],
    deleteOnTermination: true,
  }));
  return {
    blockDeviceMappings: [{ deviceName: "/dev/xvda", ebs: { ...ebs, encrypted: true, deleteOnTermination: true } }],
    metadataOptions: { httpTokens: "required", httpPutResponseHopLimit: 2 },
    userData: scripts.length > 0 ? Fn.base64(multipart(scripts)) : undefined,
    networkInterfaces: cards.length > 0 ? cards : undefined,
    capacityReservationSpecification: reservation && {
      capacityReservationTarget: { capacityReservationId: reservation.id },
    },
    instanceMarketOptions: reservation?.isBlock ? { marketType: "capacity-block" } : undefined,
  };
}

/** Batch adds a part of its own, and can only do so to a MIME archive. With a bare script no host joins the queue. */
function multipart(scripts: string[]): string {
  const parts = scripts.flatMap((script) => [
    `--${BOUNDARY}`,
    'Content-Type: text/x-shellscript; charset="utf-8"',
    "",
    script.startsWith("#!") ? script : `#!/bin/bash\n${script}`,
    "",
  ]);
  const head = ["MIME-Version: 1.0", `Content-Type: multipart/mixed; boundary="${BOUNDARY}"`, ""];
  return [...head, ...parts, `--${BOUNDARY}--`, ""].join("\n");
}
