// Translates into Chinese the titles that are made from programmers' names, such as `totalPower`.

import { spellingOf } from './titles.js';

const WORDS = new Map(
  `access 通行,active 活跃,address 地址,air 空气,alarm 告警,alert 告警,amount 金额,area 区域,average 平均,avg 平均,
  battery 电量,building 楼栋,car 车辆,category 类别,company 企业,content 内容,count 数量,create 创建,daily 每日,
  date 日期,department 部门,device 设备,direction 方向,door 门,electricity 用电,energy 能耗,error 错误,event 事件,
  failed 失败,fault 故障,floor 楼层,flow 流量,free 空闲,gas 燃气,gate 门岗,group 分组,hourly 每小时,humidity 湿度,
  id 编号,income 收入,latest 最新,list 列表,load 负荷,location 位置,log 记录,max 最高,message 消息,meter 仪表,
  min 最低,month 本月,name 名称,news 新闻,noise 噪声,notice 公告,offline 离线,online 在线,order 订单,overview 概览,
  park 园区,parking 停车,pending 待处理,people 人数,plate 车牌,power 功率,pressure 压力,price 价格,product 产品,
  rank 排行,ranking 排行,record 记录,region 地区,revenue 营收,room 房间,sales 销售,score 得分,sensor 传感器,
  solar 光伏,speed 速度,state 状态,stats 统计,status 状态,stock 库存,task 任务,temp 温度,temperature 温度,
  tenant 企业,time 时间,title 标题,today 今日,total 总,trend 趋势,type 类型,update 更新,user 用户,value 数值,
  vehicle 车辆,visit 访问,visitor 访客,voltage 电压,water 用水,week 本周,year 本年,yesterday 昨日,zone 区域`
    .split(/,\s*/)
    .map((entry) => /** @type {[string, string]} */ (entry.split(' '))),
);
/** Pairs that mean more than their words, or whose words have no one meaning alone. */
const PAIRS = new Map(
  `battery level 电量,alarm level 告警级别,water level 水位,power usage 用电量,water usage 用水量,energy usage 能耗,
  flow rate 流量,online rate 在线率,error rate 错误率,last week 上周,last month 上月,last year 去年`
    .split(/,\s*/)
    .map((entry) => /** @type {[string, string]} */ (entry.split(/ (?=\S+$)/))),
);
const ALONE = new Map([
  ['week', '周'],
  ['month', '月份'],
  ['year', '年份'],
]);
/** These go first in Chinese, wherever they stand in English. */
const LEADING = ['today', 'yesterday', 'week', 'month', 'year', 'total'];

/**
 * Translates a title if every word is known. Half a translation reads worse than none.
 * @param {string} title
 */
export function inChinese(title) {
  const written = title.split(' ');
  const words = written
    .map((word) => word.toLowerCase())
    .map((word) => (WORDS.has(word) ? word : word.replace(/s$/, '')));
  /** @type {(string | undefined)[]} */
  const first = [];
  /** @type {(string | undefined)[]} */
  const rest = [];
  for (let at = 0; at < words.length; at++) {
    const pair = PAIRS.get(words.slice(at, at + 2).join(' '));
    if (pair) at++;
    (!pair && LEADING.includes(words[at]) ? first : rest).push(pair ?? WORDS.get(words[at]) ?? spellingOf(written[at]));
  }
  const parts = [...first.filter((part) => part !== '总'), ...first.filter((part) => part === '总'), ...rest];
  const isKnown = parts.every(Boolean) && !written.every(spellingOf);
  return ALONE.get(words.join(' ')) ?? (isKnown ? parts.join('').replace(/总$/, '总数') : title);
}
