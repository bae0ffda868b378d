import { join } from "node:path";
import { archiveKey } from "../../contract/archive.ts";
import { UPLOAD_FOLDER_VARIABLE } from "../../contract/protocol.ts";
import { awsDomain, type Settings, type UploadFolders } from "../../contract/settings.ts";

/** The exit code when the archive cannot be fetched or unpacked. The job's log says why. */
export const UPLOAD_EXIT_CODE = 123;

/** Lines of `sh` that leave it in a fresh copy of an archive, and the arguments that they read as `$1` and on. */
export interface Bootstrap {
  lines: string[];
  arguments: string[];
}

/**
 * Fetches a URL from S3 as the job's role, and unpacks it into the current folder. It needs only the standard library
 * of Python 3.6. Names are short because every character counts against Batch's limit. Paths are bytes because many
 * images have no UTF-8 locale. An entry's real path is checked before it is written, so no link leads it outside.
 */
const FETCH = String.raw`import hashlib,hmac,json,os,shutil,sys,tarfile,tempfile,time,urllib.request as U
url,region,name=sys.argv[1:];P=os.path;H=hashlib.sha256
sys.excepthook=lambda t,e,_:print('slotwise: cannot unpack %s: %s: %s'%(url,t.__name__,e),file=sys.stderr)
role='http://169.254.170.2'+os.environ['AWS_CONTAINER_CREDENTIALS_RELATIVE_URI']
def get():
 c=json.load(U.build_opener(U.ProxyHandler({})).open(role,timeout=9))
 _,_,host,path=url.split('/',3);t=time.strftime('%Y%m%dT%H%M%SZ',time.gmtime());e=H().hexdigest()
 h=[('host',host),('x-amz-content-sha256',e),('x-amz-date',t),('x-amz-security-token',c['Token'])]
 n=';'.join(x[0] for x in h);s=t[:8]+'/'+region+'/s3/aws4_request';A='AWS4-HMAC-SHA256'
 r='\n'.join(['GET','/'+path,'',*map(':'.join,h),'',n,e]);k=('AWS4'+c['SecretAccessKey']).encode()
 for x in s.split('/')+['\n'.join([A,t,s,H(r.encode()).hexdigest()])]:k=hmac.new(k,x.encode(),H).digest()
 a='%s Credential=%s/%s,SignedHeaders=%s,Signature=%s'%(A,c['AccessKeyId'],s,n,k.hex())
 r=U.urlopen(U.Request(url,None,dict(h,Authorization=a)),timeout=60);f=tempfile.TemporaryFile();d=H()
 for b in iter(lambda:r.read(1<<20),b''):d.update(b);f.write(b)
 if r.length:raise OSError('cut short')
 f.seek(0);return f,d
for i in range(6):
 try:f,d=get();break
 except Exception as e:
  if i>4 or getattr(e,'code',0) in(403,404):raise
  time.sleep(2**i-1)
if d.hexdigest()!=name:raise OSError('wrong SHA-256')
T=tarfile.open(None,'r:',f,encoding='utf8');root=os.getcwdb()+b'/'
for m in T:
 p=P.realpath(m.name.encode())
 if not((p+b'/').startswith(root) and(m.isfile() or m.isdir() or m.issym())):raise OSError('unsafe entry '+m.name)
 os.makedirs(p if m.isdir() else P.dirname(p),exist_ok=True)
 if m.issym():os.symlink(m.linkname.encode(),p)
 if m.isfile():
  with open(os.open(p,os.O_WRONLY|os.O_CREAT|os.O_EXCL,m.mode&511),'wb') as o:shutil.copyfileobj(T.extractfile(m),o)`;

const FOLDER = UPLOAD_FOLDER_VARIABLE;
const OR_FAIL = `|| exit ${UPLOAD_EXIT_CODE}`;

export function bootstrapOf(settings: Settings, sha256: string): Bootstrap {
  return settings.uploadFolders ? onHost(settings.uploadFolders, sha256) : fromS3(settings, sha256);
}

function fromS3({ aws, bucket }: Settings, sha256: string): Bootstrap {
  const url = `https://${bucket}.s3.${aws.region}.${awsDomain(aws)}/${archiveKey(sha256)}`;
  return {
    lines: [
      `command -v python3 >/dev/null || ! echo 'slotwise: an upload needs python3 on the PATH of the image' >&2 ${OR_FAIL}`,
      `${FOLDER}=$(PATH=$PATH:/usr/bin:/bin mktemp -d) && cd "$${FOLDER}" && python3 -Ic "$@" ${OR_FAIL}`,
      `export ${FOLDER}`,
    ],
    arguments: [FETCH, url, aws.region, sha256],
  };
}

/** A copy is named after its job, so that it can be removed with it. GNU's and BSD's `tar` both stay inside it. */
function onHost({ bucket, copies }: UploadFolders, sha256: string): Bootstrap {
  const unpack = [
    "PATH=/usr/bin:/bin:$PATH",
    "unset TAR_OPTIONS",
    `mkdir -p "$1" && copy=$(mktemp -d "$1/\${AWS_BATCH_JOB_ID%#*}.XXXXXX") && tar -xmf "$2" -C "$copy" && echo "$copy"`,
  ];
  return {
    lines: [`${FOLDER}=$(${unpack.join("; ")}) && cd "$${FOLDER}" ${OR_FAIL}`, `export ${FOLDER}`],
    arguments: [copies, join(bucket, archiveKey(sha256))],
  };
}
